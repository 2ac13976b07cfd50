# Two replicas on one PostgreSQL, behind nginx. docs/deploy.md has the steps.
name: postern

x-replica: &replica
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  environment:
    POSTERN_PUBLIC_URL: ${POSTERN_PUBLIC_URL:?set it in .env, such as https://agents.example.com}
    POSTERN_DATABASE_URL: postgres://postern:${POSTGRES_PASSWORD:?set it in .env}@postgres/postern
    POSTERN_MASTER_KEY: ${POSTERN_MASTER_KEY:?set it in .env}
    POSTERN_ADMIN_TOKEN: ${POSTERN_ADMIN_TOKEN:?set it in .env}
    POSTERN_TRUSTED_PROXIES: '["172.30.77.10/32"]'
    POSTERN_LOG__FORMAT: json
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    nofile: 131072
  restart: unless-stopped
  # Over `timeouts.first_reply_seconds`: a stop waits for the replies to its last sends. Most take a few seconds.
  stop_grace_period: 630s
  depends_on:
    postgres:
      condition: service_healthy

services:
  # nginx looks a name up only as it starts, and a new container may get a new address: so these are fixed.
  postern-1:
    <<: *replica
    networks:
      default:
        ipv4_address: 172.30.77.11
  postern-2:
    <<: *replica
    networks:
      default:
        ipv4_address: 172.30.77.12

  proxy:
    image: nginx:1.28
    ports: ["443:443"]
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ./tls:/etc/nginx/tls:ro
    read_only: true
    tmpfs: [/tmp]
    ulimits:
      nofile: 131072
    restart: unless-stopped
    networks:
      default:
        ipv4_address: 172.30.77.10

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: postern
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256m
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postern]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  default:
    ipam:
      config:
        - subnet: 172.30.77.0/24
          gateway: 172.30.77.1
          ip_range: 172.30.77.128/25

volumes:
  database:
