-- Start-up and exit, and nothing else.
print("Hello, world!")
