"""The implementation of imgbuild.

This whole package is internal, and any name in it may change. The public interface is the command
line, its JSON and the file formats.
"""

__version__ = "0.1.0"
