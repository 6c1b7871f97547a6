"""Student detection: box geometry, the detector interface and cropping.

Training and `lesson` share this package, so that a network gets the same crops in both.
"""
