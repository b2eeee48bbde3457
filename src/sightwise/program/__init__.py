"""The language of visual programs. They are parsed and interpreted, never executed."""
