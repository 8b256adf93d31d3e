"""Test runners other than pytest: Vitest, Jest, Maven, and any command that writes JUnit XML."""
