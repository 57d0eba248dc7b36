"""Draws new hypergraphs from a trained generator."""

import collections
import logging
from collections.abc import Iterable

from hygene_jax import api, formats
from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.runtime import cli, distributed
from hygene_jax.sampling import DEFAULT_COUNT

logger = logging.getLogger("hygene_jax")


def main() -> None:
    parser = cli.parser("sample", __doc__)
    parser.add_argument("--workdir", required=True, help="a training run's folder, or an export")
    parser.add_argument("--output", required=True, metavar="FILE", help="its ending chooses the format")
    parser.add_argument("--count", type=cli.positive_int, help="default: one for each in --like, or else 16")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--nodes", type=cli.positive_int, help="default: as in the training set")
    size.add_argument("--like", metavar="FILE", help="copy the component sizes of each hypergraph in FILE")
    size.add_argument(
        "--from", dest="source", metavar="FILE", help="coarsen FILE to --keep, and grow it back"
    )
    parser.add_argument(
        "--keep", type=float, metavar="SHARE", help="of --from's nodes: more stays closer to it"
    )
    size.add_argument(
        "--annotate", metavar="FILE", help="keep FILE's structure, and draw the attributes it lacks"
    )
    parser.add_argument("--around", metavar="FILE", help="each sample holds FILE exactly, and grows the rest")
    parser.add_argument("--class", dest="graph_class", metavar="NAME", help="a class of the training set")
    parser.add_argument("--hyperedges", type=cli.positive_int, help="this many in each sample, to within 2%%")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--laws", choices=["on", "off"], help="keep the training set's laws (default: as trained)"
    )
    parser.add_argument(
        "--steering", choices=["on", "off"], help="keep to its histograms (default: as trained)"
    )
    parser.add_argument("--redraws", type=int, metavar="PASSES", help="0 is quickest (default: as trained)")
    parser.add_argument("--checkpoint", choices=["best", "latest"], default="best")
    formats.add_reading_flags(parser, "the --like, --from, --around or --annotate file")
    parser.add_argument("--output-format", choices=formats.WRITABLE)
    distributed.add_arguments(parser)
    arguments = parser.parse_args()

    if (arguments.source is None) != (arguments.keep is None):
        raise UserError("--from and --keep go together")
    if arguments.annotate and (arguments.count or arguments.hyperedges or arguments.around):
        raise UserError(
            "--annotate keeps each structure once, so it takes no --count, --hyperedges or --around"
        )
    path = arguments.like or arguments.source or arguments.annotate
    like = formats.read(path, **formats.reading_options(arguments)) if path else None
    around = (
        formats.read(arguments.around, **formats.reading_options(arguments)) if arguments.around else None
    )
    count = arguments.count or (len(like) if like else DEFAULT_COUNT)
    isolated = any((each.degrees == 0).any() for each in (like or [])[:count])
    formats.check_writable(
        arguments.output,
        arguments.output_format,
        count,
        isolated_nodes=isolated,
        inputs=[path, arguments.around],
    )

    import jax

    from hygene_jax.runtime.startup import configure_process

    configure_process()
    distributed.start(arguments)
    generator = api.load(arguments.workdir, arguments.checkpoint)
    formats.check_writable(arguments.output, arguments.output_format, coordinates=generator.has_coordinates)
    if arguments.annotate:
        samples: Iterable[Hypergraph] = generator.annotate(like, arguments.graph_class, arguments.seed)
    else:
        samples = generator.stream(
            count,
            nodes=arguments.nodes,
            like=like,
            keep=arguments.keep,
            around=around,
            hyperedges=arguments.hyperedges,
            graph_class=arguments.graph_class,
            seed=arguments.seed,
            laws=arguments.laws and arguments.laws == "on",
            steering=arguments.steering and arguments.steering == "on",
            redraws=arguments.redraws,
            progress=True,
            shared=jax.process_count() > 1,
        )
    if jax.process_index() == 0:
        formats.write(samples, arguments.output, arguments.output_format)
        logger.info("Wrote %d sample(s) from step %d to %s", count, generator.step, arguments.output)
    else:
        collections.deque(samples, maxlen=0)
    distributed.finish()


if __name__ == "__main__":
    cli.run(main)
