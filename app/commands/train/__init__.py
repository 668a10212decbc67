"""`rowcast train`: the only part of the app that imports `training`."""
