/* How a released file is laid out. The first pattern that matches wins, and one that matches nothing does no harm. */
SECTIONS {
    /* It never unwinds. The standard library comes built for that, so only the linker can drop the tables. */
    /DISCARD/ : { *(.eh_frame .gcc_except_table .gcc_except_table.*) }

    /* The kernel maps the pages around each one that runs, so code is grouped by when it is first needed. */
    .text.start : {
        *(.text.*drop_in_place* .text.*raw_vec* .text._R* .text.*5tools4jobs* .text.*5tools8registry*)
        *(.text.*toml..de* .text.*system..config* .text.*5agent8recovery* .text.*5agent7control*)
    }
    .text.rare : {
        *(.text.*rmcp* .text.*oauth2* .text.*zbus* .text.*zvariant* .text.*secret_service* .text.*num_bigint*)
        *(.text.*async_io* .text.*async_task* .text._ZN3aes* .text.*toml_edit* .text.*croner* .text.*nucleo*)
        *(.text.*image* .text.*zune_* .text.*3png* .text.*html* .text.*roxmltree* .text.*yaml_rust*)
        *(.text.*clap_complete* .text.*clients*automation* .text.*clients*mcp* .text.*clients*sign_in*)
        *(.text.*fmt..Debug* .text.*5slice4sort* .text.*3cli6doctor* .text.*3cli3mcp* .text.*3cli8schedule* .text.*3cli5login*)
        *(.text.*3app*handoff* .text.*3app*import* .text.*3app*eval* .text.*3app*trace* .text.*3app*worktree*)
    }
    .text.tools : {
        *(.text.*thumb5tools* .text.*thumb..tools* .text.*5state6policy* .text.*5agent4call* .text.*3app7queries*)
        *(.text.*clients*github* .text.*similar* .text.*grep_* .text.xdl_* .text.*5state11checkpoints* .text.*types..diff* .text.*5types4diff*)
    }
    .text.tls : { *(.text.*rustls* .text.*webpki* .text.*ring_core_* .text._ZN4ring*) }
    .text.answer : {
        *(.text.*serde* .text.*clients8provider* .text.*clients..provider* .text.*thumb5agent*)
        *(.text.*hyper* .text.*reqwest* .text._ZN4http* .text.*jiff* .text.*pulldown_cmark* .text.ts_*)
    }
} INSERT AFTER .text;
