"""The FastAPI application: routes, headers, replies and the OpenAPI document."""
