"""Ranking a folder of photos by how well each matches one photo."""
