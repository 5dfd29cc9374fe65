"""The ceiling: an async FastAPI route that returns a constant."""

from fastapi import FastAPI

app = FastAPI()


@app.get("/bare")
async def bare():
    return {"status": "ok"}
