import numpy as np
import pytest

from awb.estimation.models.paper_histograms import (
    NO_GROWING,
    NO_REGION,
    HistogramSettings,
    RegionGrowing,
    set_bins,
)


def reference_bins(colours, dimensions):
    colours = np.asarray(colours, float)
    total = colours.sum(axis=1)
    points = np.column_stack([total / total.max(), colours[:, :2] / total[:, None]]) + 1e-5 / np.array(
        [25, 50, 50]
    )
    counts, _ = np.histogramdd(points.clip(0, 1), (25, 50, 50), [(0, 1)] * 3)
    return np.flatnonzero(counts if dimensions == 3 else counts.sum(axis=0)).tolist()


def reference_regions(image, growing):
    free = {(y, x) for y, x in np.ndindex(image.shape[:2]) if image[y, x].any()}
    for seed in sorted(free):
        if seed not in free:
            continue
        free.remove(seed)
        region = [seed]
        for y, x in region:
            for other in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)):
                if other in free:
                    mean, own = np.mean([image[cell] for cell in region], axis=0, dtype=float), image[other]
                    near = abs(own / own.sum() - mean / mean.sum())[:2].max() <= growing.chromaticity
                    if near and abs(own.sum() / mean.sum() - 1) <= growing.intensity:
                        free.remove(other)
                        region.append(other)
        if len(region) >= growing.min_cells:
            yield np.mean([image[cell] for cell in region], axis=0)


def patchy(seed):
    random = np.random.default_rng(seed)
    image = random.uniform(0.05, 0.8, (4, 5, 3)).repeat(5, axis=0).repeat(4, axis=1)
    image *= random.lognormal(0, 0.05, (20, 20, 1)) * random.lognormal(0, 0.01, image.shape)
    image[random.random((20, 20)) < 0.1] = 0
    return image.astype(np.float32)


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("growing", [NO_GROWING, RegionGrowing(), RegionGrowing(0.02, 0.2, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_the_bins_are_those_of_a_plain_reference(dimensions, growing, seed):
    image = patchy(seed)
    expected = reference_bins(list(reference_regions(image, growing)), dimensions)
    assert sorted(set_bins(image, HistogramSettings(dimensions, growing))) == expected


def test_the_documented_vector():
    image = np.array([[[0.31, 0.45, 0.24], [0.1, 0.15, 0.06], [0, 0, 0], [0.05, 0.05, 0.4]]], np.float32)
    assert set_bins(image, HistogramSettings(2)).tolist() == [772, 824, 255]
    assert set_bins(image, HistogramSettings(3)).tolist() == [60772, 18324, 30255]


def test_exposure_does_not_matter():
    settings = HistogramSettings(3, RegionGrowing())
    np.testing.assert_array_equal(set_bins(patchy(0) / 8, settings), set_bins(patchy(0), settings))


def test_a_finer_thumbnail_is_averaged_down_to_the_training_size():
    settings = HistogramSettings(3, cells=400)
    finer = patchy(0).repeat(2, axis=0).repeat(2, axis=1)
    finer[0::2, 0::2] = 0
    finer[0::2, 1::2] *= 1.125
    finer[1::2, 0::2] *= 0.875
    assert sorted(set_bins(finer, settings)) == sorted(set_bins(patchy(0), settings))


@pytest.mark.parametrize("shape", [(1, 1), (1, 4096), (4096, 1), (7, 9)])
def test_pure_colours_and_odd_shapes_stay_inside_the_histogram(shape):
    image = (np.random.default_rng(0).integers(0, 2, (*shape, 3)) * 0.9).astype(np.float32)
    for settings in (HistogramSettings(3), HistogramSettings(2, RegionGrowing(1, 1, 1), cells=3)):
        bins = set_bins(image, settings)
        assert 0 <= bins.min() <= bins.max() < settings.bin_count


def test_no_region_sets_a_bin_of_its_own():
    noise = np.random.default_rng(0).random((8, 8, 3), np.float32)
    assert set_bins(noise, HistogramSettings(3, RegionGrowing())).tolist() == [NO_REGION]
