# One image for `redfirst worker` and `redfirst serve`; see docs/guides/team.md.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

# What your repos' builds need besides, such as "build-essential python3-dev nodejs npm chromium",
# and the servers for their `services`: "postgresql redis-server".
ARG PACKAGES=""
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates git openssh-client python3 python3-venv tini ${PACKAGES} \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN python3 -m venv /opt/redfirst \
    && /opt/redfirst/bin/pip install --no-cache-dir -c /src/constraints.txt "/src[team]" \
    && rm -rf /src \
    && useradd --uid 10001 --create-home redfirst \
    && install -d -o redfirst /var/lib/redfirst

ENV PATH=/opt/redfirst/bin:$PATH REDFIRST_HOME=/var/lib/redfirst
USER redfirst
WORKDIR /var/lib/redfirst
# tini reaps what a killed run leaves behind.
ENTRYPOINT ["tini", "--", "redfirst"]
CMD ["worker"]
