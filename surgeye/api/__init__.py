"""The HTTP API: `app.create_app` for the service, `perception_server.create_perception_app` for the model."""
