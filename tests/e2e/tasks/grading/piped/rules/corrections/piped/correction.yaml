task: own/hello
reason: It must be blue.
