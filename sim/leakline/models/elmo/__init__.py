"""ELMO, the University of Bristol's fitted power model, and its extension to Thumb-2."""
