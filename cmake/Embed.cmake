# A script: writes the C file OUTPUT, which defines the leat_bytes SYMBOL as the file INPUT.

file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE ${OUTPUT}
     "#include <leat/bytes.h>\n"
     "static const unsigned char content[] = {${bytes}};\n"
     "const leat_bytes ${SYMBOL} = {content, sizeof content};\n")
