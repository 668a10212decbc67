"""All that leans on uvicorn: the supervisor, a worker, its connections and the fast lane."""
