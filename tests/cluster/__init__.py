"""Tests on a real single-node cluster. As a package, it has package-scoped fixtures."""
