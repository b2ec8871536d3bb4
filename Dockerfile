FROM python:3.13-slim AS build
ENV UV_COMPILE_BYTECODE=1
WORKDIR /src
COPY requirements/build.txt requirements/image.txt ./
RUN python -m pip install --require-hashes --only-binary :all: -r build.txt
RUN python -m venv --without-pip /opt/gate
RUN python -m uv pip install --python /opt/gate --require-hashes --only-binary :all: -r image.txt
COPY pyproject.toml README.md LICENSE ./
COPY gate gate
RUN python -m hatchling build --target wheel
RUN python -m uv pip install --python /opt/gate --no-deps dist/*.whl

FROM python:3.13-slim
COPY --from=build /opt/gate /opt/gate
# The base image has no bytecode for the standard library. This compiles what every run would.
RUN /opt/gate/bin/python -I -c "import gate.cli, gate.action.main, aiohttp, jinja2, numpy, openai"
# No shell, because sh drops variables such as INPUT_API-KEY. With -I, nothing in the workspace is imported.
# No USER, because the runner's files need root.
ENTRYPOINT ["/opt/gate/bin/python", "-I", "-m", "gate", "action"]
