-- For init.lua, in Neovim 0.11 or later.
vim.filetype.add({ extension = { vtx = "vtx" } })
vim.lsp.config("codelet", { cmd = { "codelet", "lsp" }, filetypes = { "vtx" }, root_markers = { ".git" } })
vim.lsp.enable("codelet")
vim.api.nvim_create_autocmd("FileType", {
  pattern = "vtx",
  callback = function(event)
    vim.bo.commentstring = "// %s"
    vim.lsp.inlay_hint.enable(true, { bufnr = event.buf })
    -- Rust's colours fit well enough. They are set last, or the file type's own would replace them.
    vim.schedule(function() vim.bo[event.buf].syntax = "rust" end)
  end,
})
