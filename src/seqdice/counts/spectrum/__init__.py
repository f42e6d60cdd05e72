"""What the k-mer spectrum of shotgun reads says about their genome."""
