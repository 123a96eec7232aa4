# Any image with glibc, Python 3.11 or later as `python`, and its venv module, will do.
ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# pip and the build backend stay in a venv of their own, out of the final image.
RUN python -m venv /opt/installer && python -m venv --without-pip /opt/kube-inventory
WORKDIR /src
COPY requirements.lock deploy/build-requirements.lock ./
# Wheels only: a source package would fetch its own build tools, unlocked.
RUN /opt/installer/bin/pip install --only-binary :all: --require-hashes -r build-requirements.lock \
 && /opt/installer/bin/pip --python /opt/kube-inventory install --no-compile \
    --only-binary :all: --require-hashes -r requirements.lock
COPY pyproject.toml README.md LICENSE ./
COPY exporter exporter
# Bytecode is compiled here because the root file system is read-only at run time.
RUN /opt/installer/bin/pip wheel --no-index --no-build-isolation --no-deps --wheel-dir dist . \
 && /opt/installer/bin/pip --python /opt/kube-inventory install --no-compile --no-index --no-deps dist/*.whl \
 && python -m compileall -q -j 0 --invalidation-mode unchecked-hash /opt/kube-inventory/lib

FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title="kube-inventory" \
      org.opencontainers.image.licenses="Apache-2.0"
# The official images ship the standard library without bytecode.
RUN python -m compileall -q -j 0 -x '/(test|tests|site-packages)/' \
    "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
COPY --from=build /opt/kube-inventory /opt/kube-inventory
ENV PATH=/opt/kube-inventory/bin:$PATH \
    KUBE_INVENTORY_LISTEN=:9781
USER 65532:65532
EXPOSE 9781
ENTRYPOINT ["kube-inventory"]
CMD ["serve"]
