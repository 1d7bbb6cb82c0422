"""Speed, memory and accuracy beside the peers. Run with `make bench`."""
