"""What only wheels need: the parts of their trial, and the sharing of one wheel between cells."""
