"""What sightwise keeps on disk."""
