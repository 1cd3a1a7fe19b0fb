"""Each test is a process of its own, since kernels stay compiled for as long as one lives."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

ROOT = Path(__file__).parents[2]

REACHED = """
    import dis, importlib, pkgutil
    import awb, firmware_bridge
    from awb.precompile import precompile
    from firmware_bridge.support.compiled import KERNELS

    precompile()
    for package in (awb, firmware_bridge):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if "@kernel" in open(module.module_finder.find_spec(module.name).origin, encoding="utf-8").read():
                importlib.import_module(module.name)
    reached = [kernel for kernel in KERNELS if kernel.signatures]
    for caller in reached:  # a kernel that only other kernels call is cached as a part of them
        names = {step.argval for step in dis.get_instructions(caller.py_func) if step.opname == "LOAD_GLOBAL"}
        callees = (caller.py_func.__globals__.get(name) for name in names)
        reached += [callee for callee in callees if hasattr(callee, "py_func") and callee not in reached]
    print(*(f"{kernel.__module__}.{kernel.__name__}" for kernel in KERNELS if kernel not in reached))
"""

# Prints the kernels that `use` needs, with argument types, and that `prepare` had not loaded.
NEW_SIGNATURES = """
    import contextlib, io
    from awb.cli import main
    from awb.precompile import precompile
    from awb.live.warm_up import warm_up
    from firmware_bridge.support.compiled import KERNELS

    def signatures():
        return {(k.__module__, k.__name__, signature) for k in KERNELS for signature in k.signatures}

    def awb(*arguments):
        with contextlib.redirect_stdout(io.StringIO()):
            assert main(arguments) == 0

    %s()
    before = signatures()
    exec(%r)
    print(*signatures() - before)
"""


def python(program, folder=ROOT, **environment):
    result = subprocess.run(
        [sys.executable, "-c", dedent(program)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.timeout(900)  # with a cold cache, this compiles everything
def test_no_kernel_is_left_out():
    assert python(REACHED) == ""


def test_commands_need_no_argument_types_beyond_those_compiled(tmp_path):
    use = """
        from pathlib import Path
        from tests.deploy.samples import write_samples

        write_samples(Path("samples"))
        awb("estimate", "samples", "--sensor", "imx708", "--smooth", "--output", "pictures")
        awb("estimate", "samples/linear.tiff", "--mask", "0,0,0.5,0.5", "--region", "0,0,0.8,0.8")
        awb("measure", "samples/photo.dng", "--grey", "0.4,0.8,0.1,0.1")
        awb("measure", "--camera", "sim", "--sensor", "imx219_noir")
        awb("scenes", "teach", "garden", "samples/photo.dng")
        awb("scenes", "recognise", "samples/photo.dng")
        awb("scenes", "search", "pictures/photo-balanced.jpg", "pictures")
        awb("doctor", "--camera", "sim", "--compare", "both.jpg")
    """
    assert python(NEW_SIGNATURES % ("precompile", dedent(use)), tmp_path) == ""


def test_warming_up_covers_the_live_loop():
    use = """
        from awb.live.loop import Loop
        from firmware_bridge.simulator.camera import SimulatedCamera
        from tests.photographs import SENSOR, view

        camera = SimulatedCamera(view(), SENSOR)
        camera.step()
        before |= signatures()  # the simulator's own
        loop = Loop(camera)
        loop.start()
        for light, scene in (("daylight", "temple"), ("tungsten", "temple"), ("tungsten", "flower")):
            camera.world = view(light, scene)
            for _ in range(20):
                camera.step()
            loop.scenes.teach(scene, loop.thumbnail)
    """
    assert python(NEW_SIGNATURES % ("warm_up", dedent(use))) == ""


def test_the_live_loops_kernels_load_without_scipy():
    """An array's own sum() or max() in a kernel makes Numba import it: 15 MiB, and a slower start."""
    script = (
        "import sys\nfrom awb.live.warm_up import warm_up\nwarm_up()\nprint('scipy.linalg' in sys.modules)"
    )
    python(script)  # which may have to compile
    assert python(script).strip() == "False"
