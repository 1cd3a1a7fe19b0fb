"""What is kept between runs: where it lives, how it is written, and what it may be called."""
