"""Benchmarks the registry, the stock server and nginx, and prints tables and plots."""

import argparse
import os
import resource
from pathlib import Path

from benchmark import (
    cursors,
    durability,
    features,
    launchers,
    links,
    scale,
    single_server,
    steady_state,
)
from benchmark.report import render_svg_plot, render_text_plot

PARTS = {
    "main": (single_server.benchmark_main_workloads, "the main workloads, 6 minutes"),
    "routes": (single_server.benchmark_routes, "every route at three sizes, 12 minutes"),
    "tls": (single_server.benchmark_tls, "TLS at three sizes, 3 minutes"),
    "shapes": (
        single_server.benchmark_extreme_fleets,
        "extreme app sizes and mass events, 5 minutes",
    ),
    "peers": (
        steady_state.benchmark_three_peers,
        "three peers under steady-state load, 15 minutes",
    ),
    "deltas": (cursors.benchmark_deltas, "deltas with a cursor, 6 minutes"),
    "durability": (durability.benchmark_durability, "durable overrides, 3 minutes"),
    "links": (links.benchmark_links_and_views, "links and views, 3 minutes"),
    "features": (features.benchmark_features, "each feature at two atypical sizes, 2 minutes"),
    "scale": (scale.benchmark_scale, "a million instances and a spike, 8 minutes"),
    "churn": (steady_state.benchmark_churn, "memory through 30 minutes of churn"),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="hack/bench",
        description=__doc__,
        epilog="parts:\n"
        + "\n".join(f"  {key:12}{description}" for key, (_, description) in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", default=["main"], help="default: main")
    parser.add_argument("--alone", action="store_true", help="skip the stock server")
    options = parser.parse_args()
    if unknown_parts := set(options.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown_parts)}; expected: {', '.join(PARTS)}")
    server_launchers: list[launchers.ServerLauncher] = [launchers.start_eurekapeer]
    if not options.alone:
        server_launchers.append(launchers.start_stock_server)

    os.sched_setaffinity(0, {launchers.LOAD_CORE})
    _, max_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_open_files, max_open_files))
    for part in options.parts:
        tables = list(PARTS[part][0](server_launchers))
        for table in tables:
            print(f"\n{table.render_markdown()}\n\n{render_text_plot(table)}", flush=True)
        if tables[0].get_ratios():
            plot_path = Path(os.environ["BUILD_DIR"]) / f"bench-{part}.svg"
            plot_path.write_text(render_svg_plot(tables[0]))
            print(f"\nSVG plot: {plot_path}", flush=True)


main()
