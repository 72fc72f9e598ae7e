"""The `Bufferizable` rules of the ops of this package and of std. The manifest names the modules for each dialect."""
