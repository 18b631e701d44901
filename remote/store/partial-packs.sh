# Packs whose upload has not finished.
