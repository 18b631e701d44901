# Whether a shared build still has all that it was built with.
