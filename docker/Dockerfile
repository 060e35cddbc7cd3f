# Any Debian 12 image will do, such as one that trusts a company's certificate authority.
ARG BASE_IMAGE=debian:bookworm-slim
FROM ${BASE_IMAGE}

# Cycle counts and leakage verdicts hold for one compiler. Newlib's pin lets Debian's fixes in.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      gcc-arm-none-eabi=15:12.2.rel1-1 'libnewlib-arm-none-eabi=3.3.0-*' \
      ca-certificates gcc libc6-dev make python3-venv \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 LANG=C.UTF-8
WORKDIR /opt/source

# The large downloads come before the rest of the sources, so that an edit does not repeat them.
COPY pyproject.toml ci/reference-requirements.txt docker/dependencies.py ./
RUN python3 -m venv /opt/venv \
 && python dependencies.py > dependencies.txt \
 && pip install --requirement dependencies.txt --requirement reference-requirements.txt
COPY sim/leakline/errors.py sim/leakline/paths.py sim/leakline/engines/renode/install.py leakline/
RUN LEAKLINE_CACHE=/opt python -c 'from leakline.install import install_renode; install_renode()' \
 && rm -r leakline

COPY LICENSE README.md ./
COPY leakage-models leakage-models
COPY sim sim
# Anyone may write to the two volumes, so that the container can run under any user's id.
RUN pip install . \
 && LEAKLINE_CACHE=/opt leakline setup --strict \
 && chmod --recursive a+rX . \
 && install --directory --mode=777 /cache /reports \
 && ln --symbolic /opt/renode /cache/renode \
 && useradd --uid 10001 --no-create-home --home-dir /tmp leakline
COPY docker/serve.py /opt/serve.py
RUN chmod a+r /opt/serve.py

ENV LEAKLINE_CACHE=/cache HOME=/tmp PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /checkout
ENTRYPOINT ["leakline"]
CMD ["run", "--profile", "quick", "--out", "/reports"]
