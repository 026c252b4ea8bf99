/* Compressed requests and replies.  zlib allocates in the current context. */
#include "postgres.h"

#include <zlib.h>

#include "miscadmin.h"

#include "http/compression.h"

#define MEMORY_LEVEL 8
#define WORTHWHILE_BYTES 1024

typedef struct Codec
{
	const char *name;
	int window_bits; /* by which zlib also chooses the header and checksum */
} Codec;

/* What HTTP calls deflate is zlib's format, not a bare deflate stream. */
static const Codec codecs[COMPRESSION_COUNT] = {
	[COMPRESSION_NONE] = {"identity"},
	[COMPRESSION_GZIP] = {"gzip", MAX_WBITS + 16},
	[COMPRESSION_DEFLATE] = {"deflate", MAX_WBITS},
};

const char *
compression_name(Compression compression)
{
	return codecs[compression].name;
}

static bool
is_name_of(Str name, Compression compression)
{
	return str_equal_folded(name, str_from_cstring(codecs[compression].name));
}

static void *
allocate(void *unused, unsigned count, unsigned size)
{
	return palloc((Size) count * size);
}

static void
release(void *unused, void *pointer)
{
	pfree(pointer);
}

static z_stream
stream_over(const StringInfoData *input)
{
	return (z_stream){.next_in = (Bytef *) input->data,
					  .avail_in = input->len,
					  .zalloc = allocate,
					  .zfree = release};
}

static Str
inflate_all(const StringInfoData *input, const Codec *codec)
{
	z_stream stream = stream_over(input);
	StringInfoData output;
	int result = inflateInit2(&stream, codec->window_bits);

	initStringInfo(&output);
	while (result == Z_OK)
	{
		CHECK_FOR_INTERRUPTS();
		enlargeStringInfo(&output, 1024);
		stream.next_out = (Bytef *) output.data + output.len;
		stream.avail_out = Min(output.maxlen, BODY_MAX_BYTES + 1) - output.len;
		result = inflate(&stream, Z_NO_FLUSH);
		output.len = (int) ((char *) stream.next_out - output.data);
		if (output.len > BODY_MAX_BYTES)
			exception_raise(EXC_REQUEST_TOO_LARGE, TOO_LARGE_MESSAGE);

		/* One compressed stream may follow another. */
		if (result == Z_STREAM_END && stream.avail_in > 0)
			result = inflateReset(&stream);
	}
	if (result != Z_STREAM_END)
		exception_raise(EXC_SERIALIZATION, "The body is not valid %s",
						codec->name);
	return (Str){output.data, output.len};
}

Str
compression_decode_body(const Exchange *exchange)
{
	Str encoding = exchange_header(exchange, "Content-Encoding");

	if (encoding.len == 0 || is_name_of(encoding, COMPRESSION_NONE))
		return exchange->request.body;
	for (Compression i = COMPRESSION_GZIP; i < COMPRESSION_COUNT; i++)
	{
		if (is_name_of(encoding, i))
			return inflate_all(&exchange->body, &codecs[i]);
	}
	exception_raise(EXC_SERIALIZATION,
					"Content-Encoding must be gzip, deflate or identity");
}

/* Returns the weight that an Accept-Encoding header gives, or 0 for none. */
static double
weight_in(Str header, Compression compression)
{
	while (header.len > 0)
	{
		Str weight = str_split(&header, ',');

		if (!is_name_of(str_trim(str_split(&weight, ';')), compression))
			continue;
		(void) str_split(&weight, '=');
		return weight.len == 0 ? 1 : strtod(str_to_cstring(weight), NULL);
	}
	return 0;
}

/* Chooses by the client's weights.  A tie goes to gzip. */
static Compression
preferred_compression(const Exchange *exchange)
{
	Str header = exchange_header(exchange, "Accept-Encoding");
	Compression best = COMPRESSION_NONE;
	double best_weight = 0;

	for (Compression i = COMPRESSION_GZIP; i < COMPRESSION_COUNT; i++)
	{
		double weight = weight_in(header, i);

		if (weight > best_weight)
		{
			best = i;
			best_weight = weight;
		}
	}
	return best;
}

void
compression_encode_reply(Exchange *exchange)
{
	StringInfo reply = &exchange->reply;
	z_stream stream = stream_over(reply);
	Compression compression;
	char *compressed;

	if (reply->len < WORTHWHILE_BYTES)
		return;
	compression = preferred_compression(exchange);
	if (compression == COMPRESSION_NONE)
		return;

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED,
					 codecs[compression].window_bits, MEMORY_LEVEL,
					 Z_DEFAULT_STRATEGY) != Z_OK)
		elog(ERROR, "could not start to compress a reply");
	stream.avail_out = deflateBound(&stream, reply->len);
	compressed = palloc(stream.avail_out);
	stream.next_out = (Bytef *) compressed;
	if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
		elog(ERROR, "could not compress a reply");

	exchange_clear_reply(exchange);
	appendBinaryStringInfo(reply, compressed, (int) stream.total_out);
	exchange->compression = compression;
}
