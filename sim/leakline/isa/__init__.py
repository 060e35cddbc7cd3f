"""One table of what each instruction reads, writes, routes and costs."""
