# Targets: serve (the default), train and gpu. Each holds the built-in models in /store. See docs/deploying.md.
ARG BASE_IMAGE=python:3.14-slim

FROM ${BASE_IMAGE} AS base
# HOME is for matplotlib's and CUDA's caches, whichever user id runs the image.
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 HOME=/tmp \
    ROWCAST_STORE=/store ROWCAST_HOST=0.0.0.0
COPY requirements/serve.txt /opt/
# Nothing loads these 75 MB: numpy's tests, simdjson's C++ source, and ONNX Runtime's tools and library for C.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp rowcast \
    && install -d -o rowcast -g rowcast /store \
    && install -d -o rowcast -g rowcast -m 700 /record \
    && python -m venv /opt/venv \
    && pip install --only-binary :all: --no-deps --requirement /opt/serve.txt \
    && cd /opt/venv/lib/python3*/site-packages \
    && find numpy -name tests -prune -exec rm -r {} + \
    && rm -r simdjson/simdjson.h simdjson/simdjson.cpp \
    && rm -r onnxruntime/tools onnxruntime/transformers onnxruntime/quantization onnxruntime/capi/libonnxruntime.so.*
EXPOSE 8000
# Not urllib, which would send the probe to a proxy that the environment names.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["python", "-c", "import http.client, os; \
c = http.client.HTTPConnection('127.0.0.1', int(os.getenv('ROWCAST_PORT', 8000))); c.request('GET', '/ready'); \
raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["rowcast"]
CMD ["serve"]

# The package and the list of its dependencies are copied out apart, so that an edit does not install torch again.
FROM base AS package
WORKDIR /source
COPY . .
RUN pip install --no-deps --prefix /package . \
    && python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    > requirements/all.txt

FROM base AS train
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY --from=package /source/requirements/lock.txt /source/requirements/all.txt /opt/
RUN pip install --only-binary :all: --no-deps --index-url "$TORCH_INDEX" --constraint /opt/lock.txt torch \
    && pip install --only-binary :all: --constraint /opt/lock.txt --requirement /opt/all.txt
COPY --from=package /package /opt/venv
USER 10001:10001
RUN HOME=/tmp/build rowcast train && rm -rf /tmp/build
HEALTHCHECK NONE
CMD ["train"]

# On Linux, the ordinary build of torch is the CUDA build.
FROM base AS gpu
COPY --from=package /source/requirements/lock.txt /source/requirements/all.txt /opt/
RUN pip install --only-binary :all: --constraint /opt/lock.txt --requirement /opt/all.txt
COPY --from=package /package /opt/venv
COPY --from=train --chown=10001:10001 /store /store
USER 10001:10001
# The image has no C compiler, which torch would need for the kernels that it compiles as it runs.
ENV ROWCAST_DEVICE=cuda TORCH_DISABLE_NATIVE_JIT=1

FROM base AS serve
COPY --from=package /package /opt/venv
COPY --from=train --chown=10001:10001 /store /store
USER 10001:10001
