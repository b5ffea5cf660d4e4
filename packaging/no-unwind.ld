/* Released files never unwind. The standard library comes built for it, so only the linker can drop the tables. */
SECTIONS { /DISCARD/ : { *(.eh_frame .gcc_except_table .gcc_except_table.*) } } INSERT AFTER .text;
