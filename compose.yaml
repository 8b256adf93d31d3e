# Redis, workers and the web page on one machine; see docs/guides/team.md.
name: redfirst

x-redfirst: &redfirst
  build: .
  image: redfirst
  restart: unless-stopped
  cap_drop: [ALL]
  depends_on:
    redis: {condition: service_healthy}

x-queue: &queue
  REDFIRST_REDIS: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD to letters and digits}@redis:6379/0
  # A variable with no value is passed on only if you have set it.
  GITHUB_TOKEN:
  GITLAB_TOKEN:

services:
  redis:
    image: redis:7.2
    restart: unless-stopped
    command: >-
      redis-server --requirepass ${REDIS_PASSWORD} --appendonly yes --appendfsync always
      --maxmemory ${REDIS_MEMORY:-1gb} --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 1m

  worker:
    <<: *redfirst
    command: [worker, --drain-seconds, "300"]
    stop_grace_period: 330s
    deploy:
      replicas: ${WORKERS:-2}
    # Docker's defaults forbid the namespaces and the /proc from which bubblewrap makes each run's sandbox.
    security_opt: ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined", "no-new-privileges=true"]
    environment:
      <<: *queue
      REDFIRST_MODEL:
      REDFIRST_BASE_URL:
      REDFIRST_MAX_DOLLARS:
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
      GEMINI_API_KEY:
      DEEPSEEK_API_KEY:
      REDFIRST_API_KEY:

  web:
    <<: *redfirst
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["web:/var/lib/redfirst"]
    security_opt: ["no-new-privileges=true"]
    environment:
      <<: *queue
      REDFIRST_REPOS:
      REDFIRST_HOSTS:
      REDFIRST_WEBHOOK_SECRET:
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request; urllib.request.urlopen('http://localhost:8000/healthz')"]
      interval: 30s
      start_period: 1m

volumes:
  redis:
  web:
