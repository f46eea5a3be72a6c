"""Running the HTTP API and the results page."""

import uvicorn
from fastapi import FastAPI


def serve(host: str, port: int) -> None:
    app = FastAPI(openapi_url=None)

    @app.get("/health")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    uvicorn.run(app, host=host, port=port, access_log=False, log_level="warning")
