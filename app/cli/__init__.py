"""The command line: options and printing. The work itself is in `rowcast.workflows`."""
