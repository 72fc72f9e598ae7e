"""What acts on kernels: their analyses, and the steps that bring them into the form that a device is given."""
