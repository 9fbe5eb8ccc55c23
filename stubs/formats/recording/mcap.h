/* The parts of MCAP that recordings use, and the names that they give to things. */
#pragma once

#define MCAP_MAGIC "\x89MCAP0\r\n"
#define MCAP_MAGIC_SIZE 8

/* A record is an opcode, 8 bytes of length, and its content. All numbers are little-endian. */
#define MCAP_RECORD_HEAD 9
enum mcap_opcode {
    MCAP_HEADER = 0x01,
    MCAP_FOOTER = 0x02,
    MCAP_SCHEMA = 0x03,
    MCAP_CHANNEL = 0x04,
    MCAP_MESSAGE = 0x05,
    MCAP_CHUNK = 0x06,
    MCAP_ATTACHMENT = 0x09,
    MCAP_METADATA = 0x0c,
    MCAP_DATA_END = 0x0f
};

/* The header's profile is this, and then the format's number. */
#define PROFILE_PREFIX "x-dlashim-"
#define PROFILE PROFILE_PREFIX "1"

#define LOADABLE_MEDIA_TYPE "application/x-dla-loadable"
#define LOADABLE_METADATA "dlashim.loadable"
#define END_METADATA "dlashim.end"
#define TENSOR_ENCODING "x-dla-tensor"
