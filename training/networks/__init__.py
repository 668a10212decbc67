"""All of training that needs torch. Only a process that fits a network imports it, which takes seconds."""
