# docker compose -f deploy/compose.yaml --env-file FILE up --detach --build
# See docs/deploy.md for what FILE holds.
name: policy-manager

services:
  policy-manager:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # libgit2 refuses a repository that another user owns.
    user: "${BOT_OWNER:?set it to the UID:GID that owns the repository}"
    environment:
      POLICY_MANAGER_TOKEN: "${POLICY_MANAGER_TOKEN:?set it to a long random string}"
      # Passed on where they are set. Add any other that your config names.
      POLICY_MANAGER_WEBHOOK_SECRET:
      ANTHROPIC_API_KEY:
      OPENROUTER_API_KEY:
      OPENAI_API_KEY:
      GEMINI_API_KEY:
      AWS_BEARER_TOKEN_BEDROCK:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      AWS_REGION:
      GITHUB_TOKEN:
      GITEA_TOKEN:
      HTTPS_PROXY:
      NO_PROXY:
    ports:
      - "127.0.0.1:8420:8420"
    volumes:
      - type: bind
        source: "${BOT_REPO:?set it to the absolute path of the repository}"
        target: /repo
        bind:
          create_host_path: false
      # Games run what they build here, and Docker mounts a tmpfs noexec.
      - checkouts:/var/cache/policy-manager
    tmpfs:
      - /tmp
    read_only: true
    # The sandbox needs no capability. Leave Docker's seccomp profile on: it allows the Landlock and seccomp calls.
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    # There is no `init: true`, because the image starts with tini.
    restart: unless-stopped
    # Live games are allowed to finish. With none running, the daemon stops at once.
    stop_grace_period: 35m
    logging:
      driver: local

volumes:
  checkouts:
