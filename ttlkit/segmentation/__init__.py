"""Finding the object in an image, and hiding the rest."""
