"""What the scripts share. It needs only the standard library, because it is what sets up everything else."""
