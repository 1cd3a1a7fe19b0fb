"""What any program needs: compiling kernels, whole files, and errors on a command line."""
