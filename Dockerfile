FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv && uv venv /opt/truetaste
ENV VIRTUAL_ENV=/opt/truetaste UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
# The dependencies first, so that a change to the code does not fetch them again.
COPY pyproject.toml constraints.txt ./
RUN uv pip install --constraints constraints.txt --requirements pyproject.toml
COPY . .
RUN uv pip install --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --no-log-init --create-home truetaste \
    && install --directory --owner truetaste /data /secrets /var/cache/truetaste
COPY --from=build /opt/truetaste /opt/truetaste
ENV PATH=/opt/truetaste/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/cache/truetaste \
    TRUETASTE_DATA_DIR=/data
USER 10001
WORKDIR /data
# Compile the kernels now rather than in every container.
RUN ["python", "-c", "from truetaste_workers.warm_up import warm_up; warm_up()"]
EXPOSE 8000
CMD ["truetaste", "serve", "--host", "0.0.0.0"]
