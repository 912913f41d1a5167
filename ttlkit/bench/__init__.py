"""What `ttlkit bench` measures. `suites` is the way in, and the `plain_*` modules are the yardsticks."""
