"""Writes the figures of scripts/bench into docs/performance.md, and draws their charts."""
