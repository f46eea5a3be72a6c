FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv && uv venv /opt/tiebreak
WORKDIR /source
ENV VIRTUAL_ENV=/opt/tiebreak UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
# The dependencies first, so that a change to the code reuses their layer.
COPY pyproject.toml .
RUN uv pip install --requirements pyproject.toml
COPY . .
RUN uv pip install --no-deps .

FROM python:3.11-slim
RUN useradd --create-home tiebreak
COPY --from=build /opt/tiebreak /opt/tiebreak
ENV PATH=/opt/tiebreak/bin:$PATH PYTHONUNBUFFERED=1
USER tiebreak
WORKDIR /home/tiebreak
CMD ["tiebreak", "--help"]
