"""What the joint model borrows across outcomes."""
