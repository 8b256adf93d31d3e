"""One file or folder for each command. The command line, the server and the Python API all call these."""
