/metrics: 200 text/plain
/healthz: 200 text/plain
/readyz: 200 text/plain
/: 200 text/html
/nodes/h100-a: 200 text/html
/nodes/nowhere: 404 text/plain
/nowhere: 404 text/plain
exit on SIGTERM: 0
